/** The resident agent from outside. Each script starts an agent of its own, with {@code tests/machine/agent.sh}. */
@NullMarked
package org.jobfence.tests.agent;

import org.jspecify.annotations.NullMarked;
