/** Runs a test's shell script on this kernel or in a guest, and brings back what happened. */
@NullMarked
package org.jobfence.tests.harness;

import org.jspecify.annotations.NullMarked;
