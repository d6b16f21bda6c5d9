/** Which devices a job may open: rules as cgroups take them, the site's allow list, and the machine's GPUs. */
@NullMarked
package org.jobfence.enforcer.internal.device;

import org.jspecify.annotations.NullMarked;
