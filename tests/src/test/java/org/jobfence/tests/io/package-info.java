/** Tests of I/O accounting, the limits on it, the disk guard and over-use policies. */
@NullMarked
package org.jobfence.tests.io;

import org.jspecify.annotations.NullMarked;
