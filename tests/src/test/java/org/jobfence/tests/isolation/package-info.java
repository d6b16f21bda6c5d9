/** Sandboxes, private folders and devices. */
@NullMarked
package org.jobfence.tests.isolation;

import org.jspecify.annotations.NullMarked;
