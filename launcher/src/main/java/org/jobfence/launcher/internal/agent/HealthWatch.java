package org.jobfence.launcher.internal.agent;

import org.jobfence.enforcer.internal.kernel.EventLoop;
import org.jobfence.launcher.internal.config.SiteConfig;

/** Runs the node's health checks from time to time. Not built yet. */
record HealthWatch(EventLoop loop, AgentPaths paths, Journal journal) {
    void configure(SiteConfig config) {}

    void stop() {}
}
