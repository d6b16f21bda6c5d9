package org.jobfence.launcher.internal.health;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.jobfence.enforcer.FenceException;
import org.jobfence.enforcer.internal.kernel.Result;
import org.jobfence.launcher.internal.records.DatabaseFault;
import org.jobfence.launcher.internal.scheduler.SchedulerJobStore;

/** The state folder can be written, and no file in it is damaged. Jobs run either way, so a failure is only a warning. */
record StateCheck(Result<SweptLedger> ledger) implements Check {
    @Override
    public CheckResult examine(CheckedNode node) throws FenceException, IOException {
        SweptLedger found = ledger.get();
        SchedulerJobStore jobStore = new SchedulerJobStore(found.folder(), warning -> {});
        List<String> problems = new ArrayList<>();
        try {
            jobStore.tryWriting();
        } catch (IOException failure) {
            problems.add(
                    found.folder() + " cannot be written (" + failure.getMessage()
                            + "), so what is stored about jobs is out of date. An administrator can free space or make it writable");
        }
        problems.addAll(found.damage());
        problems.addAll(jobStore.damage());
        OfflineFile.read(found.stateFolder()).damage().ifPresent(problems::add);
        new DatabaseFault(found.stateFolder()).read().ifPresent(problems::add);
        return problems.isEmpty()
                ? CheckResult.passed(found.folder() + " can be written, and nothing in it is damaged")
                : CheckResult.failed(String.join("; ", problems));
    }
}
