/** What a user asks for, in the spellings that options and the site config share. Parsers throw IllegalArgumentException with a clause that says what to write instead. */
@NullMarked
package org.jobfence.launcher.internal.request;

import org.jspecify.annotations.NullMarked;
