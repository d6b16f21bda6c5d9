package org.jobfence.launcher.internal;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jobfence.enforcer.Limits;
import org.jobfence.enforcer.Resource;
import org.jobfence.enforcer.internal.cgroup.Layout;
import org.jobfence.enforcer.internal.control.Mechanism;
import org.jobfence.enforcer.internal.io.Flow;
import org.jobfence.enforcer.internal.io.IoFigures;
import org.jobfence.enforcer.internal.io.Traffic;
import org.jobfence.enforcer.internal.job.JobStatus;
import org.jobfence.enforcer.internal.job.Pressure;
import org.jobfence.enforcer.internal.kernel.Moment;
import org.jobfence.enforcer.internal.kernel.ProcessId;
import org.jobfence.enforcer.internal.ledger.Coverage;
import org.jobfence.enforcer.internal.ledger.Entry;
import org.jobfence.enforcer.internal.ledger.Guests;
import org.jobfence.enforcer.internal.ledger.Holder;
import org.jobfence.enforcer.internal.ledger.JobKey;
import org.jobfence.enforcer.internal.ledger.Realm;
import org.jobfence.enforcer.internal.ledger.Standing;
import org.jobfence.enforcer.internal.ledger.Start;
import org.jobfence.enforcer.internal.policy.Terms;
import org.jobfence.numa.Bytes;
import org.jobfence.numa.IdSet;
import org.jobfence.numa.internal.MemoryMode;
import org.jobfence.numa.internal.Placement;

/** Jobs with figures that not every machine can produce. */
public final class InventedJob {
    private InventedJob() {}

    /** Returns a running job that is under pressure and has written 3 MiB to each of these NFS mounts. */
    public static JobStatus of(String id, String command, Optional<Bytes> memory, List<String> mounts) {
        ProcessId process = new ProcessId(2, 1);
        Holder holder = new Holder(
                new JobKey(1000, id),
                command,
                new Realm("", ""),
                process,
                process,
                true,
                Optional.empty(),
                new Moment(0),
                Map.of(),
                Terms.NONE);
        IdSet cpus = IdSet.parse("0-15,128-143");
        Placement placement = new Placement(
                cpus,
                cpus,
                IdSet.parse("0"),
                IdSet.EMPTY,
                Map.of(),
                Bytes.ZERO,
                MemoryMode.INTERLEAVE,
                Optional.empty());
        Entry entry = Entry.of(
                        holder,
                        Limits.NONE.with(Resource.MEMORY, Bytes.gibibytes(64), "--mem"),
                        Optional.of(placement),
                        Layout.NONE)
                .withStart(new Start(
                        process,
                        new Moment(0),
                        Duration.ZERO,
                        new Coverage(Mechanism.CGROUP_V2, Map.of(), List.of()),
                        Map.of(),
                        Map.of(),
                        Guests.NONE,
                        Standing.NONE.withUse(io(mounts), Optional.empty())));
        return new JobStatus(
                entry,
                JobStatus.State.RUNNING,
                Optional.of(command),
                Duration.ofHours(50),
                Optional.of(Duration.ofHours(800)),
                memory,
                Set.of(2),
                Map.of(
                        Pressure.Kind.CPU,
                        new Pressure(0.12, Duration.ofMillis(1500)),
                        Pressure.Kind.IO,
                        new Pressure(0.031, Duration.ZERO)));
    }

    private static IoFigures io(List<String> mounts) {
        Traffic written = new Traffic(Bytes.ZERO, Bytes.mebibytes(3));
        return new IoFigures(
                Optional.empty(),
                Optional.empty(),
                Optional.of(mounts.stream()
                        .map(mount -> Flow.of(mount, "nfs4", "0:50", written))
                        .toList()),
                Optional.empty(),
                new Traffic(Bytes.mebibytes(120), Bytes.mebibytes(1023)),
                Traffic.NONE);
    }
}
