/** What a job reads and writes: in all, by mount and by block device. */
@NullMarked
package org.jobfence.enforcer.internal.io;

import org.jspecify.annotations.NullMarked;
