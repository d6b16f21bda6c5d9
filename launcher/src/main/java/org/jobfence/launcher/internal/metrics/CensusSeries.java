package org.jobfence.launcher.internal.metrics;

import io.prometheus.metrics.model.snapshots.Labels;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import java.util.List;
import java.util.Optional;
import java.util.function.IntFunction;
import org.jobfence.enforcer.Limits;
import org.jobfence.enforcer.Resource;
import org.jobfence.enforcer.internal.io.Flow;
import org.jobfence.enforcer.internal.io.IoFigures;
import org.jobfence.enforcer.internal.io.Traffic;
import org.jobfence.enforcer.internal.job.JobStatus;
import org.jobfence.enforcer.internal.ledger.Entry;
import org.jobfence.enforcer.internal.ledger.Holder;
import org.jobfence.enforcer.internal.ledger.JobKey;
import org.jobfence.enforcer.internal.plan.Charge;
import org.jobfence.enforcer.internal.plan.Wording;
import org.jobfence.launcher.internal.command.Commands;
import org.jobfence.numa.Bytes;
import org.jobfence.numa.IdSet;
import org.jobfence.numa.internal.Placement;

/** Turns a census into series. Nothing is kept between scrapes, so a job's series end with it. */
final class CensusSeries {
    private final Census census;
    private final Sheet sheet = new Sheet();

    private CensusSeries(Census census) {
        this.census = census;
    }

    static MetricSnapshots of(Census census, IntFunction<String> userName) {
        CensusSeries series = new CensusSeries(census);
        series.addNode();
        for (JobStatus measured : census.measured()) {
            JobKey key = measured.entry().key();
            // No command is among the labels: every local user can read the port. Prometheus itself sets "job".
            Labels job = Labels.of(
                    "job_id",
                    key.id(),
                    "uid",
                    Integer.toUnsignedString(key.uid()),
                    "user",
                    Wording.printable(userName.apply(key.uid())));
            series.addHoldings(job, measured);
            series.addUse(job, measured);
            series.addIo(job, measured.io());
        }
        return series.sheet.snapshots();
    }

    private void addNode() {
        sheet.add(Metric.BUILD_INFO, Labels.of("version", String.valueOf(Commands.version())), 1);
        for (JobStatus.State state : JobStatus.State.values()) {
            sheet.add(Metric.JOBS, Labels.of("state", Wording.of(state)), (double) census.entries().stream()
                    .filter(entry -> JobStatus.state(entry) == state)
                    .count());
        }
        // A job inside another draws on that one's booking.
        List<Placement> held = census.entries().stream()
                .filter(entry -> entry.holder().enclosing().isEmpty())
                .flatMap(entry -> entry.placement().stream())
                .toList();
        IdSet booked = IdSet.of(census.entries().stream()
                .flatMap(entry -> entry.placement().stream())
                .flatMap(placement -> placement.bookedCpus().toList().stream())
                .toList());
        sheet.add(Metric.NODE_CORES, Labels.EMPTY, census.topology().cores().size());
        sheet.add(Metric.NODE_BOOKED_CORES, Labels.EMPTY, census.topology().coreCount(booked));
        sheet.addSize(Metric.NODE_MEMORY_BYTES, Labels.EMPTY, census.topology().memory());
        sheet.addSize(
                Metric.NODE_RESERVED_MEMORY_BYTES,
                Labels.EMPTY,
                Optional.of(held.stream().map(Placement::reservation).reduce(Bytes.ZERO, Bytes::plus)));
    }

    private void addHoldings(Labels job, JobStatus status) {
        Entry entry = status.entry();
        Labels facts = Labels.of(
                "state", Wording.of(status.state()),
                "scheduler", entry.holder().labels().getOrDefault(Holder.SCHEDULER, ""),
                "inside", entry.holder().enclosing().map(JobKey::id).orElse(""),
                "cpus",
                        entry.placement()
                                .map(Placement::cpus)
                                .orElse(IdSet.EMPTY)
                                .toString(),
                "nodes",
                        entry.placement()
                                .map(Placement::nodes)
                                .orElse(IdSet.EMPTY)
                                .toString());
        sheet.add(Metric.JOB_INFO, job.merge(facts), 1);
        if (entry.placement().isEmpty()) {
            return;
        }
        Limits limits = entry.limits();
        Charge charge = Charge.of(entry.statedLimits(), census.sharing(), census::topology);
        sheet.add(Metric.JOB_CORES, job, charge.cores());
        charge.coreEquivalents().ifPresent(cores -> sheet.add(Metric.JOB_CORE_EQUIVALENTS, job, cores));
        sheet.addSize(Metric.JOB_MEMORY_LIMIT_BYTES, job, limits.get(Resource.MEMORY));
        sheet.addSize(Metric.JOB_MEMORY_RESERVED_BYTES, job, limits.get(Resource.MEMORY_RESERVATION));
        sheet.addTime(Metric.JOB_WALL_LIMIT_SECONDS, job, limits.get(Resource.WALL_TIME));
    }

    private void addUse(Labels job, JobStatus status) {
        sheet.addTime(Metric.JOB_WALL_SECONDS, job, status.entry().start().map(start -> status.wallTime()));
        sheet.addTime(Metric.JOB_CPU_SECONDS_TOTAL, job, status.cpuTime());
        sheet.addSize(Metric.JOB_MEMORY_BYTES, job, status.memory());
        if (status.cpuTime().isPresent()) {
            sheet.add(Metric.JOB_PROCESSES, job, status.pids().size());
        }
        status.pressure()
                .forEach((kind, pressure) -> sheet.addTime(
                        Metric.JOB_PRESSURE_SECONDS_TOTAL,
                        job.add("resource", Wording.of(kind)),
                        Optional.of(pressure.total())));
    }

    private void addIo(Labels job, IoFigures io) {
        sheet.addSize(Metric.JOB_READ_BYTES_TOTAL, job, io.total().map(Traffic::read));
        sheet.addSize(Metric.JOB_WRITTEN_BYTES_TOTAL, job, io.total().map(Traffic::written));
        for (Flow flow : io.mounts().orElse(List.of())) {
            // A user can name a mount, and with FUSE its type.
            Labels mount =
                    job.add("mount", Wording.printable(flow.name())).add("fstype", Wording.printable(flow.type()));
            sheet.addSize(
                    Metric.JOB_MOUNT_READ_BYTES_TOTAL,
                    mount,
                    Optional.of(flow.total().read()));
            sheet.addSize(
                    Metric.JOB_MOUNT_WRITTEN_BYTES_TOTAL,
                    mount,
                    Optional.of(flow.total().written()));
        }
    }
}
