/** Rules about what a job uses, and the engine that decides when one is broken. Nothing here touches the machine or a clock. */
@NullMarked
package org.jobfence.enforcer.internal.policy;

import org.jspecify.annotations.NullMarked;
