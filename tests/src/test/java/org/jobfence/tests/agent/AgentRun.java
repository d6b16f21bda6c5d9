package org.jobfence.tests.agent;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.jobfence.tests.harness.Json;
import org.jobfence.tests.harness.Machine;
import org.jobfence.tests.harness.Result;

/** What a script left that used the functions of {@code agent.sh}, by the names that it gave its jobs and notes. */
record AgentRun(Result result) {
    /** Fails unless the script reaches its end and the agent logs no fault of its own. */
    static AgentRun on(Machine machine, String script) {
        Result result = machine.run(". \"$TOOLS/agent.sh\"\n" + script);
        assertThat(result.status()).as("status of the script").isZero();
        assertThat(result.file("agent.log")).doesNotContain("internal-error", "\tat ");
        return new AgentRun(result);
    }

    String file(String name) {
        return result.file(name);
    }

    String output(String name) {
        return file(name + ".out");
    }

    int status(String name) {
        return Integer.parseInt(file(name + ".status"));
    }

    /** The lines of the log for one event, from its name on. */
    List<String> events(String event) {
        return file("agent.log")
                .lines()
                .filter(line -> line.contains(" " + event + " "))
                .map(line -> line.substring(line.indexOf(event)))
                .toList();
    }

    /** The records of an accounting file, each checked against the report's schema. */
    List<Json> records(String name) {
        List<Json> records = file(name).lines().map(Json::parse).toList();
        records.forEach(Json::assertIsReport);
        return records;
    }

    List<String> recordedIds(String name) {
        return records(name).stream().map(record -> record.text("/id")).toList();
    }

    Json assertEnded(String job, int status, String reason) {
        Json report = result.json(job + "-report.json");
        assertThat(report.text("/reason")).as("reason of " + job).isEqualTo(reason);
        assertThat(status(job)).as("status of " + job).isEqualTo(status);
        assertThat(report.whole("/exit_code")).as("exit_code of " + job).isEqualTo(status);
        return report;
    }

    void assertSucceeded(String... names) {
        for (String name : names) {
            assertThat(status(name)).as("status of " + name).isZero();
        }
    }

    void assertRefused(String name, String words) {
        assertThat(status(name)).as("status of " + name).isEqualTo(125);
        assertThat(output(name)).as(name).startsWith("jobfence: ").contains(words);
    }
}
