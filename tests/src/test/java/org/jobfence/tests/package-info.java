/** The built command, tested from outside. Classes named {@code *IT} run shell scripts on real kernels. */
@NullMarked
package org.jobfence.tests;

import org.jspecify.annotations.NullMarked;
