package org.jobfence.launcher.internal.scheduler;

import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import org.jobfence.enforcer.internal.json.JsonObject;
import org.jobfence.enforcer.internal.json.LimitsJson;
import org.jobfence.launcher.internal.request.Wish;

/**
 * What root's prolog has found out about a job. The job's own environment cannot loosen it.
 *
 * @param stamp tells the fences made from it from any that the owner has made under the job's id
 * @param refusal why the job must not run
 */
public record Registration(String stamp, Grant grant, Optional<String> refusal) {
    public static Registration of(Grant grant, Optional<String> refusal) {
        return new Registration(Long.toHexString(ThreadLocalRandom.current().nextLong()), grant, refusal);
    }

    JsonObject toJson() {
        Optional<Wish.Slots> slots = grant.wish().slots();
        return LimitsJson.write(grant.limits())
                .put("stamp", stamp)
                .put("slots", slots.map(Wish.Slots::count))
                .put("slots_origin", slots.map(Wish.Slots::origin))
                .put("warnings", grant.warnings())
                .put("advice", grant.advice())
                .put("refusal", refusal);
    }

    static Registration read(JsonObject json) {
        Optional<Wish.Slots> slots = json.has("slots")
                ? Optional.of(new Wish.Slots(json.number("slots").intValue(), json.text("slots_origin")))
                : Optional.empty();
        return new Registration(
                json.text("stamp"),
                new Grant(
                        new Wish(LimitsJson.read(json), Optional.empty(), slots),
                        json.list("warnings", String.class),
                        json.object("advice").texts(),
                        Optional.empty()),
                json.has("refusal") ? Optional.of(json.text("refusal")) : Optional.empty());
    }
}
