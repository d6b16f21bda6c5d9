/** The commands. A session reads a front's arguments and hands them to one of them. */
@NullMarked
package org.jobfence.launcher.internal.command;

import org.jspecify.annotations.NullMarked;
