/** Slurm, which has no job starter: its TaskProlog brings each task into the fence. */
@NullMarked
package org.jobfence.launcher.internal.scheduler.slurm;

import org.jspecify.annotations.NullMarked;
