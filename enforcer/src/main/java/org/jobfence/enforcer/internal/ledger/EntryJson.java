package org.jobfence.enforcer.internal.ledger;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.jobfence.enforcer.Reason;
import org.jobfence.enforcer.internal.cgroup.CgroupDir;
import org.jobfence.enforcer.internal.cgroup.Controller;
import org.jobfence.enforcer.internal.cgroup.Layout;
import org.jobfence.enforcer.internal.control.Mechanism;
import org.jobfence.enforcer.internal.json.JsonObject;
import org.jobfence.enforcer.internal.json.LimitsJson;
import org.jobfence.enforcer.internal.kernel.Moment;
import org.jobfence.enforcer.internal.kernel.ProcessId;
import org.jobfence.enforcer.internal.policy.PolicyJson;
import org.jobfence.enforcer.internal.policy.Terms;
import org.jobfence.enforcer.internal.polling.Member;
import org.jobfence.numa.Bytes;
import org.jobfence.numa.internal.MemoryMode;
import org.jobfence.numa.internal.Placement;

/** An entry as it is stored. Keys may be added under the same format; any other change needs a new one. */
final class EntryJson {
    static final int FORMAT = 1;

    private EntryJson() {}

    static JsonObject write(Entry entry) {
        Holder holder = entry.holder();
        JsonObject cgroups = new JsonObject();
        entry.layout()
                .dirs()
                .forEach((controller, dir) -> cgroups.put(
                        controller.kernelName(),
                        new JsonObject().put("path", dir.toString()).put("version", dir.version())));
        List<JsonObject> members = new ArrayList<>();
        for (Member member : entry.members()) {
            members.add(write(member.process())
                    .put("attached_by", member.attachedBy().map(EntryJson::write))
                    .put("cpu_before_seconds", member.cpuBefore()));
        }
        return new JsonObject()
                .put("format", FORMAT)
                .putAll(write(holder.key()))
                .put("command", holder.command())
                .put("boot", holder.realm().boot())
                .put("pid_namespace", holder.realm().pidNamespace())
                .put("front", write(holder.front()))
                .put("enforcer", write(holder.enforcer()))
                .put("by_agent", holder.byAgent())
                .put("enclosing", holder.enclosing().map(EntryJson::write))
                .put("arrived_nanos", holder.arrived().nanos())
                .put("labels", holder.labels())
                .put("terms", holder.terms().stated().map(any -> PolicyJson.write(holder.terms())))
                .putAll(LimitsJson.write(entry.limits()))
                .put("placement", entry.placement().map(EntryJson::write))
                .put("cgroup_name", entry.layout().name())
                .put("cgroups", cgroups)
                .put("scratch_root", entry.layout().scratchRoot().map(Path::toString))
                .put("start", entry.start().map(EntryJson::write))
                .put("members", members)
                .put("suspended_seconds", entry.pauses().past())
                .put("suspended_since_nanos", entry.pauses().since().map(Moment::nanos))
                .put("suspended_by_root", entry.pauses().byRoot())
                .put(
                        "cause",
                        entry.cause()
                                .map(cause -> new JsonObject()
                                        .put("reason", cause.reason())
                                        .put("evidence", cause.evidence())))
                .put("abandoned", entry.abandoned());
    }

    static Entry read(JsonObject json) {
        if (json.number("format").intValue() != FORMAT) {
            throw new IllegalArgumentException("it has format " + json.number("format") + ", from a later jobfence");
        }
        Holder holder = new Holder(
                key(json),
                json.text("command"),
                new Realm(json.text("boot"), json.text("pid_namespace")),
                process(json.object("front")),
                process(json.object("enforcer")),
                json.has("by_agent") && json.flag("by_agent"),
                json.optionalObject("enclosing").map(EntryJson::key),
                moment(json, "arrived_nanos"),
                json.optionalObject("labels").map(JsonObject::texts).orElse(Map.of()),
                json.optionalObject("terms").map(PolicyJson::terms).orElse(Terms.NONE));
        Map<Controller, CgroupDir> dirs = new EnumMap<>(Controller.class);
        for (Controller controller : Controller.values()) {
            json.object("cgroups")
                    .optionalObject(controller.kernelName())
                    .ifPresent(dir -> dirs.put(controller, fenceDir(dir)));
        }
        return new Entry(
                holder,
                LimitsJson.read(json),
                json.optionalObject("placement").map(EntryJson::placement),
                new Layout(json.text("cgroup_name"), dirs, scratchRoot(json)),
                json.optionalObject("start").map(EntryJson::start),
                json.objects("members").stream().map(EntryJson::member).toList(),
                new Pauses(
                        json.duration("suspended_seconds"),
                        json.has("suspended_since_nanos")
                                ? Optional.of(moment(json, "suspended_since_nanos"))
                                : Optional.empty(),
                        json.flag("suspended_by_root")),
                json.optionalObject("cause")
                        .map(cause -> new Cause(cause.constant("reason", Reason.class), cause.text("evidence"))),
                json.flag("abandoned"));
    }

    /** A sweep kills everything in these folders, so a damaged entry must not name any other. */
    private static CgroupDir fenceDir(JsonObject json) {
        CgroupDir dir = new CgroupDir(Path.of(json.text("path")), json.constant("version", Mechanism.class));
        if (!dir.isFence()) {
            throw new IllegalArgumentException(dir + " is not a fence");
        }
        return dir;
    }

    /** A sweep removes the scratch folder too. */
    private static Optional<Path> scratchRoot(JsonObject json) {
        String name = json.text("cgroup_name");
        if (json.has("scratch_root") && (!name.startsWith(CgroupDir.FENCE_PREFIX) || name.contains("/"))) {
            throw new IllegalArgumentException(name + " is not a fence");
        }
        return json.has("scratch_root") ? Optional.of(Path.of(json.text("scratch_root"))) : Optional.empty();
    }

    private static JsonObject write(JobKey key) {
        return new JsonObject().put("id", key.id()).put("uid", key.uid());
    }

    private static JobKey key(JsonObject json) {
        return new JobKey(json.number("uid").intValue(), json.text("id"));
    }

    private static JsonObject write(ProcessId process) {
        return new JsonObject().put("pid", process.pid()).put("start_ticks", process.startTicks());
    }

    private static ProcessId process(JsonObject json) {
        return new ProcessId(
                json.number("pid").intValue(), json.number("start_ticks").longValue());
    }

    private static Member member(JsonObject json) {
        return new Member(
                process(json),
                json.optionalObject("attached_by").map(EntryJson::process),
                json.duration("cpu_before_seconds"));
    }

    private static Moment moment(JsonObject json, String key) {
        return new Moment(json.number(key).longValue());
    }

    private static JsonObject write(Placement placement) {
        return new JsonObject()
                .put("cpus", placement.cpus())
                .put("booked_cpus", placement.bookedCpus())
                .put("nodes", placement.nodes())
                .put("allowed_nodes", placement.allowedNodes())
                .put("node_bytes", placement.confinedMemory())
                .put("reserved_bytes", placement.reservation())
                .put("mode", placement.mode())
                .put("note", placement.note());
    }

    private static Placement placement(JsonObject json) {
        JsonObject perNode = json.object("node_bytes");
        Map<Integer, Bytes> confined = new TreeMap<>();
        for (String node : perNode.keys()) {
            confined.put(Integer.valueOf(node), perNode.size(node));
        }
        return new Placement(
                json.ids("cpus"),
                json.ids("booked_cpus"),
                json.ids("nodes"),
                json.ids("allowed_nodes"),
                confined,
                json.size("reserved_bytes"),
                json.constant("mode", MemoryMode.class),
                json.has("note") ? Optional.of(json.text("note")) : Optional.empty());
    }

    private static JsonObject write(Start start) {
        return new JsonObject()
                .put("main", write(start.main()))
                .put("at_nanos", start.at().nanos())
                .put("reaped_before_seconds", start.reapedBefore())
                .put("enforcement", start.coverage().overall())
                .put("enforced_by", start.coverage().heldBy())
                .put("warnings", start.coverage().gaps())
                .put("settings", start.settings())
                .put("variables", start.variables())
                .put(
                        "guests",
                        start.guests().processes().stream()
                                .map(EntryJson::write)
                                .toList())
                .put("closed_to_guests", start.guests().closed())
                .put("standing", start.standing().toJson());
    }

    private static Start start(JsonObject json) {
        Map<String, Mechanism> heldBy = new LinkedHashMap<>();
        JsonObject mechanisms = json.object("enforced_by");
        for (String key : mechanisms.keys()) {
            heldBy.put(key, mechanisms.constant(key, Mechanism.class));
        }
        return new Start(
                process(json.object("main")),
                moment(json, "at_nanos"),
                json.duration("reaped_before_seconds"),
                new Coverage(
                        json.constant("enforcement", Mechanism.class), heldBy, json.list("warnings", String.class)),
                json.object("settings").texts(),
                json.object("variables").texts(),
                json.has("guests")
                        ? new Guests(
                                json.objects("guests").stream()
                                        .map(EntryJson::process)
                                        .toList(),
                                json.flag("closed_to_guests"))
                        : Guests.NONE,
                json.optionalObject("standing").map(Standing::read).orElse(Standing.NONE));
    }
}
