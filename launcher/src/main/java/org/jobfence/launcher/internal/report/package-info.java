/** What users and programs read: the JSON report, the summary, the advice and the explanation. */
@NullMarked
package org.jobfence.launcher.internal.report;

import org.jspecify.annotations.NullMarked;
