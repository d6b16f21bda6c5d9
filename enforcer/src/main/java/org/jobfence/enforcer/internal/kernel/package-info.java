/** The kernel's calls and files, with no decisions in them. Only 64-bit Linux is supported. */
@NullMarked
package org.jobfence.enforcer.internal.kernel;

import org.jspecify.annotations.NullMarked;
