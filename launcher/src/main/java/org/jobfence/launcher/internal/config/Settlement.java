package org.jobfence.launcher.internal.config;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Supplier;
import org.jobfence.enforcer.FenceException;
import org.jobfence.enforcer.Limits;
import org.jobfence.enforcer.Resource;
import org.jobfence.enforcer.internal.policy.Rule;
import org.jobfence.enforcer.internal.policy.Terms;
import org.jobfence.launcher.internal.request.Policies;
import org.jobfence.launcher.internal.request.Wish;
import org.jobfence.numa.internal.Topology;

/**
 * What a job gets: its limits after the site's policy, and the rules that it is watched under.
 *
 * @param wouldRefuse why it would not have run, were the site not only observing
 */
public record Settlement(Limits limits, Terms terms, List<String> warnings, Optional<String> wouldRefuse) {
    /** The label under which a job keeps {@link #wouldRefuse}. */
    public static final String WOULD_REFUSE = "would_refuse";

    /**
     * Settles a request.
     *
     * @param own the job's policies, which hold besides the site's
     * @param perMount its limits on writing to single mounts
     */
    public static Settlement of(
            SiteConfig site, Wish wish, Policies own, List<Rule.Threshold> perMount, Supplier<Topology> machine)
            throws FenceException {
        boolean observing = site.watch().observeOnly();
        Limits asked;
        Optional<String> refusal = Optional.empty();
        try {
            asked = SitePolicy.apply(site, wish, machine);
        } catch (FenceException refused) {
            if (!observing) {
                throw refused;
            }
            asked = wish.limits();
            refusal = Optional.of(String.valueOf(refused.getMessage()));
        }
        if (!observing
                && perMount.isEmpty()
                && own.policies().isEmpty()
                && site.watch().policies().policies().isEmpty()) {
            return new Settlement(asked, Terms.NONE, List.of(), refusal);
        }
        Tolerance tolerance = new Tolerance(site, asked, wish.limits().has(Resource.MEMORY), perMount, machine);
        tolerance.add(site.watch().policies());
        tolerance.add(own);
        Terms terms = new Terms(
                tolerance.rules(),
                tolerance.smoothing(),
                Optional.of(observing ? tolerance.limits() : asked),
                observing);
        return new Settlement(observing ? Limits.NONE : tolerance.limits(), terms, tolerance.warnings(), refusal);
    }

    public Map<String, String> labels(Map<String, String> others) {
        Map<String, String> labels = new TreeMap<>(others);
        wouldRefuse.ifPresent(why -> labels.put(WOULD_REFUSE, why));
        return labels;
    }
}
