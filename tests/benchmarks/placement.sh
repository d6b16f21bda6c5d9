#!/usr/bin/env bash
# The speed of one placement, and how often jobs get the fewest nodes.
set -euo pipefail
mvn -B -q -pl numa test-compile >&2
exec "$TREE/lib/java" -cp numa/target/classes:numa/target/test-classes org.jobfence.numa.internal.PlacementBenchmark
