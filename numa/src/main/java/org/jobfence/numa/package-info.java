/** The values in which a machine and a job's place on it are described. */
@NullMarked
package org.jobfence.numa;

import org.jspecify.annotations.NullMarked;
