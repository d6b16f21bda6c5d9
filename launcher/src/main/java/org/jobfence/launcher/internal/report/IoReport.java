package org.jobfence.launcher.internal.report;

import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import org.jobfence.enforcer.internal.control.Mechanism;
import org.jobfence.enforcer.internal.io.Flow;
import org.jobfence.enforcer.internal.io.IoFigures;
import org.jobfence.enforcer.internal.io.Traffic;
import org.jobfence.enforcer.internal.json.JsonObject;
import org.jobfence.numa.Bytes;

/** A job's I/O, for people and for programs. */
public final class IoReport {
    private IoReport() {}

    /** The rates are those of now for a running job, and averages for one that has ended. */
    static JsonObject json(IoFigures io, Optional<Mechanism> blockVersion) {
        Optional<Traffic> total = io.total();
        return traffic("", total)
                .putAll(rates("", total.map(known -> io.rate())))
                .putAll(rates("peak_", total.map(known -> io.peakRate())))
                .putAll(traffic("call_", io.calls()))
                .putAll(traffic("storage_", io.storage()))
                .put(
                        "mounts",
                        io.mounts().orElse(List.of()).stream()
                                .map(flow -> new JsonObject()
                                        .put("mount", flow.name())
                                        .put("type", flow.type())
                                        .putAll(json(flow)))
                                .toList())
                .put(
                        "devices",
                        io.devices().orElse(List.of()).stream()
                                .map(flow -> new JsonObject()
                                        .put("name", flow.name())
                                        .putAll(json(flow)))
                                .toList())
                .put(
                        "sources",
                        new JsonObject()
                                .put("totals", total.map(known -> io.mounts().isPresent() ? "ebpf" : "proc"))
                                .put("calls", io.calls().map(known -> "proc"))
                                .put("storage", io.storage().map(known -> "proc"))
                                .put("mounts", io.mounts().map(known -> "ebpf"))
                                .put("devices", io.devices().flatMap(known -> blockVersion)));
    }

    /** Reads back what {@link #addRows} shows. */
    static IoFigures read(JsonObject json) {
        boolean byMount = json.objectOrEmpty("sources").has("mounts")
                || (json.has("mounts") && !json.objects("mounts").isEmpty());
        return new IoFigures(
                traffic(json, "", ""),
                traffic(json, "storage_", ""),
                byMount
                        ? Optional.of(json.objects("mounts").stream()
                                .map(IoReport::mount)
                                .toList())
                        : Optional.empty(),
                Optional.empty(),
                rate(json),
                Traffic.NONE);
    }

    private static Flow mount(JsonObject json) {
        return new Flow(
                json.text("mount"), json.text("type"), "", traffic(json, "", "").orElse(Traffic.NONE), rate(json));
    }

    private static Traffic rate(JsonObject json) {
        return traffic(json, "", "_per_second").orElse(Traffic.NONE);
    }

    private static Optional<Traffic> traffic(JsonObject json, String prefix, String suffix) {
        return json.optional(prefix + "read_bytes" + suffix, JsonObject::size)
                .map(read -> new Traffic(read, json.size(prefix + "written_bytes" + suffix)));
    }

    static void addRows(Table table, IoFigures io) {
        String kind = io.mounts().isPresent() ? "" : ", pipes included";
        table.row(
                "Read",
                io.total()
                        .map(total -> amount(total.read(), io.rate().read())
                                + kind
                                + io.storage()
                                        .map(storage -> "; " + storage.read() + " from storage")
                                        .orElse(""))
                        .orElse("not measured"));
        table.row(
                "Written",
                io.total()
                        .map(total -> amount(total.written(), io.rate().written())
                                + kind
                                + io.storage()
                                        .map(storage -> "; " + storage.written() + " to storage")
                                        .orElse(""))
                        .orElse("not measured"));
        for (Flow mount : io.mounts().orElse(List.of())) {
            table.row("  " + mount.name(), both(mount.total(), mount.rate()) + " (" + mount.type() + ")");
        }
    }

    /** Returns one line for a scheduler, with the busiest mounts first. */
    public static String line(IoFigures io) {
        return "jobfence: I/O so far: " + both(io.total().orElse(Traffic.NONE), io.rate())
                + io.mounts().orElse(List.of()).stream()
                        .sorted(Comparator.comparing((Flow flow) ->
                                        flow.total().read().plus(flow.total().written()))
                                .reversed())
                        .map(flow -> "; " + flow.name() + ": " + both(flow.total(), flow.rate()))
                        .collect(Collectors.joining());
    }

    static String amount(Bytes total, Bytes rate) {
        return total + (rate.count() == 0 ? "" : " at " + rate + "/s");
    }

    private static String both(Traffic total, Traffic rate) {
        return "read " + amount(total.read(), rate.read()) + ", wrote " + amount(total.written(), rate.written());
    }

    private static JsonObject json(Flow flow) {
        return new JsonObject()
                .put("device", flow.device())
                .putAll(traffic("", Optional.of(flow.total())))
                .putAll(rates("", Optional.of(flow.rate())));
    }

    private static JsonObject traffic(String prefix, Optional<Traffic> traffic) {
        return new JsonObject()
                .put(prefix + "read_bytes", traffic.map(Traffic::read))
                .put(prefix + "written_bytes", traffic.map(Traffic::written));
    }

    private static JsonObject rates(String prefix, Optional<Traffic> rate) {
        return new JsonObject()
                .put(prefix + "read_bytes_per_second", rate.map(Traffic::read))
                .put(prefix + "written_bytes_per_second", rate.map(Traffic::written));
    }
}
