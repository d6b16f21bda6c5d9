/** From a request to a plan, with nothing changed yet: checks, placement, coverage and charge. */
@NullMarked
package org.jobfence.enforcer.internal.plan;

import org.jspecify.annotations.NullMarked;
