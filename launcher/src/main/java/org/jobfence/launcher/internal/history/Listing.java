package org.jobfence.launcher.internal.history;

import java.util.List;

/** The history in one format. Each method returns the next text to print, so that no job need be kept. */
public interface Listing {
    /** Is not called when only the totals are wanted. */
    String jobs(List<EndedJob> batch);

    String end(Totals totals);
}
