/** The fence where no cgroup can be had: the process tree, read from /proc. */
@NullMarked
package org.jobfence.enforcer.internal.polling;

import org.jspecify.annotations.NullMarked;
