package org.jobfence.enforcer.internal.io;

/**
 * A job's traffic with one mount or block device.
 *
 * @param type the file system's; empty text for a block device
 * @param device its major and minor number
 */
public record Flow(String name, String type, String device, Traffic total, Traffic rate) {
    public static Flow of(String name, String type, String device, Traffic total) {
        return new Flow(name, type, device, total, Traffic.NONE);
    }

    Flow plus(Flow other) {
        return of(name, type, device, total.plus(other.total));
    }

    Flow at(Traffic perSecond) {
        return new Flow(name, type, device, total, perSecond);
    }
}
