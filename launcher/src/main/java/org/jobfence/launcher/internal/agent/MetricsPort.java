package org.jobfence.launcher.internal.agent;

import java.io.IOException;
import org.jobfence.enforcer.internal.job.Enforcer;
import org.jobfence.enforcer.internal.json.JsonObject;
import org.jobfence.enforcer.internal.kernel.EventLoop;
import org.jobfence.launcher.internal.config.MetricsConfig;
import org.jobfence.launcher.internal.config.SiteConfig;
import org.jobfence.launcher.internal.metrics.Census;
import org.jobfence.launcher.internal.metrics.Exporter;
import org.jobfence.launcher.internal.metrics.Tally;
import org.jspecify.annotations.Nullable;

/** Keeps the exporter of metrics as the site config wants it. Until that wants one, no class of Prometheus loads. */
final class MetricsPort {
    private final EventLoop loop;
    private final Enforcer enforcer;
    private final Journal journal;
    private SiteConfig config = SiteConfig.DEFAULT;
    private @Nullable Exporter exporter;
    private boolean complained;

    MetricsPort(EventLoop loop, Enforcer enforcer, Journal journal) {
        this.loop = loop;
        this.enforcer = enforcer;
        this.journal = journal;
    }

    Tally tally() {
        return exporter == null ? Tally.NONE : exporter.tally();
    }

    void configure(SiteConfig changed) {
        if (!changed.metrics().equals(config.metrics())) {
            close();
        }
        config = changed;
        complained = false;
        openIfWanted();
    }

    /** A port that is taken may come free, so this is worth repeating. */
    void openIfWanted() {
        MetricsConfig wanted = config.metrics();
        if (!wanted.enabled() || (exporter != null && exporter.isListening())) {
            return;
        }
        try {
            if (exporter == null) {
                exporter = new Exporter(loop, () -> Census.take(enforcer, config));
            }
            int port = exporter.listen(wanted.address(), wanted.port());
            journal.info(
                    "metrics-ready",
                    new JsonObject().put("address", wanted.address()).put("port", port));
        } catch (IOException failure) {
            if (!complained) {
                journal.warning(
                        "no-metrics",
                        new JsonObject()
                                .put("address", wanted.address())
                                .put("port", wanted.port())
                                .put("error", failure.getMessage())
                                .put(
                                        "remedy",
                                        "free the port, or change metrics.address or metrics.port in the site config"));
            }
            complained = true;
        }
    }

    /** The counts are kept, for when it opens again. */
    void close() {
        if (exporter != null) {
            exporter.stopListening();
        }
    }
}
