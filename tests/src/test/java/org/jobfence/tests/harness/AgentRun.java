package org.jobfence.tests.harness;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;

/** What a script left that used the functions of {@code agent.sh}, by the names that it gave its jobs and notes. */
public record AgentRun(Result result) {
    /** Fails unless the script reaches its end and the agent logs no fault of its own. */
    public static AgentRun on(Machine machine, String script) {
        Result result = machine.run(". \"$TOOLS/agent.sh\"\n" + script);
        assertThat(result.status()).as("status of the script").isZero();
        assertThat(result.file("agent.log")).doesNotContain("internal-error", "\tat ");
        return new AgentRun(result);
    }

    public String file(String name) {
        return result.file(name);
    }

    public String output(String name) {
        return file(name + ".out");
    }

    public int status(String name) {
        return Integer.parseInt(file(name + ".status"));
    }

    /** The lines of the log for one event, from its name on. */
    public List<String> events(String event) {
        return file("agent.log")
                .lines()
                .filter(line -> line.contains(" " + event + " "))
                .map(line -> line.substring(line.indexOf(event)))
                .toList();
    }

    /** The records of an accounting file, each checked against the report's schema. */
    public List<Json> records(String name) {
        List<Json> records = file(name).lines().map(Json::parse).toList();
        records.forEach(Json::assertIsReport);
        return records;
    }

    public List<String> recordedIds(String name) {
        return records(name).stream().map(record -> record.text("/id")).toList();
    }

    public Json assertEnded(String job, int status, String reason) {
        Json report = result.json(job + "-report.json");
        assertThat(report.text("/reason")).as("reason of " + job).isEqualTo(reason);
        assertThat(status(job)).as("status of " + job).isEqualTo(status);
        assertThat(report.whole("/exit_code")).as("exit_code of " + job).isEqualTo(status);
        return report;
    }

    public void assertSucceeded(String... names) {
        for (String name : names) {
            assertThat(status(name)).as("status of " + name).isZero();
        }
    }

    public void assertRefused(String name, String words) {
        assertThat(status(name)).as("status of " + name).isEqualTo(125);
        assertThat(output(name)).as(name).startsWith("jobfence: ").contains(words);
    }
}
