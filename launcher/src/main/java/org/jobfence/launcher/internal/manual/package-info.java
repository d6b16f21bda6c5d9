/** Man pages and shell completion, made from the commands' syntax when the packages are built. */
@NullMarked
package org.jobfence.launcher.internal.manual;

import org.jspecify.annotations.NullMarked;
