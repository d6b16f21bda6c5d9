/** Tests under real schedulers, and under stand-ins for those that Debian does not ship. */
@NullMarked
package org.jobfence.tests.scheduler;

import org.jspecify.annotations.NullMarked;
