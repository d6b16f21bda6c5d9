/** What {@code top} shows, and how keys change that. Only {@code Poller} touches the machine. */
@NullMarked
package org.jobfence.launcher.internal.top;

import org.jspecify.annotations.NullMarked;
