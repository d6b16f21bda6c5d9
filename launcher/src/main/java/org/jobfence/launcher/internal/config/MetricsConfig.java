package org.jobfence.launcher.internal.config;

import org.jobfence.enforcer.FenceException;
import org.jobfence.launcher.internal.request.Numbers;

/** The part of the site config about the agent's Prometheus metrics. */
public record MetricsConfig(boolean enabled) {
    public static final MetricsConfig DEFAULT = new MetricsConfig(false);

    static MetricsConfig read(ConfigFile file) throws FenceException {
        return new MetricsConfig(file.get("metrics.enabled", Numbers::yesOrNo).orElse(false));
    }
}
