package org.jobfence.tests.harness;

import java.nio.file.Path;

/** Where the sources and the built product are. */
public final class Checkout {
    public static final Path ROOT = Path.of(System.getProperty("jobfence.checkout"));

    /** The tree under test; {@code -Djobfence.product} names another. */
    static final Path PRODUCT = ROOT.resolve(System.getProperty("jobfence.product", "launcher/target/jobfence"));

    private Checkout() {}
}
