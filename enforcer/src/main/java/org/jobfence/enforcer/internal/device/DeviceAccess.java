package org.jobfence.enforcer.internal.device;

import java.util.List;
import java.util.Optional;

/**
 * The devices that one fence lets through.
 *
 * @param allowed the only ones, if there is a list
 * @param hidden those that are closed even if the list has them
 */
public record DeviceAccess(Optional<List<DeviceRule>> allowed, List<DeviceRule> hidden) {
    public static final DeviceAccess ALL = new DeviceAccess(Optional.empty(), List.of());

    public boolean restricts() {
        return allowed.isPresent() || !hidden.isEmpty();
    }
}
