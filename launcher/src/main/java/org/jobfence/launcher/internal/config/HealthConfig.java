package org.jobfence.launcher.internal.config;

import java.nio.file.Path;
import java.util.Optional;
import org.jobfence.enforcer.FenceException;

/** The part of the site config about checks of the node. */
public record HealthConfig(Optional<Path> nhcConfig) {
    public static final HealthConfig DEFAULT = new HealthConfig(Optional.empty());

    static HealthConfig read(ConfigFile file) throws FenceException {
        return new HealthConfig(file.get("health.nhc_config", SiteConfig::absoluteFolder));
    }
}
