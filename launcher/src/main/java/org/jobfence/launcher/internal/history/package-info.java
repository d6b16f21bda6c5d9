/** Reading the agent's accounting records back: choosing among them, adding them up and listing them. */
@NullMarked
package org.jobfence.launcher.internal.history;

import org.jspecify.annotations.NullMarked;
