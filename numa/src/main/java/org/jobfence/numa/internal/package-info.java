/** Topology and placement, for jobfence's other modules. Nothing here is a stable interface. */
@NullMarked
package org.jobfence.numa.internal;

import org.jspecify.annotations.NullMarked;
