/** Cgroups v1 and v2: where a fence goes, and the files that make it. */
@NullMarked
package org.jobfence.enforcer.internal.cgroup;

import org.jspecify.annotations.NullMarked;
