/** The enforcer's entry points. Nothing in the launcher is a Java API. */
@NullMarked
package org.jobfence.launcher.internal;

import org.jspecify.annotations.NullMarked;
