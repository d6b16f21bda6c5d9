/** The site config, and the policy that it lays over a user's request. */
@NullMarked
package org.jobfence.launcher.internal.config;

import org.jspecify.annotations.NullMarked;
