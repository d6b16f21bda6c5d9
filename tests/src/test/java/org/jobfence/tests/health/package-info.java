/** {@code jobfence check}. */
@NullMarked
package org.jobfence.tests.health;

import org.jspecify.annotations.NullMarked;
