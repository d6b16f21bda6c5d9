package org.jobfence.enforcer.internal.device;

import java.util.List;
import java.util.Optional;

/**
 * What a site has said about devices.
 *
 * @param gpus the GPUs in their order; none to find NVIDIA's
 */
public record DevicePolicy(Optional<AllowList> allowed, List<DeviceFiles> gpus) {
    public static final DevicePolicy DEFAULT = new DevicePolicy(Optional.empty(), List.of());
}
