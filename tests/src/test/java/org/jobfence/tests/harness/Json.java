package org.jobfence.tests.harness;

import static org.assertj.core.api.Assertions.assertThat;

import com.networknt.schema.Schema;
import com.networknt.schema.SchemaRegistry;
import com.networknt.schema.SpecificationVersion;
import java.util.List;
import java.util.function.Predicate;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** A report or other JSON output, read by JSON Pointer. A missing key or a wrong type fails the test. */
public record Json(JsonNode root) {
    public static final long MIB = 1L << 20;

    private static final JsonMapper MAPPER = new JsonMapper();
    private static final Schema REPORT_SCHEMA = SchemaRegistry.withDefaultDialect(SpecificationVersion.DRAFT_2020_12)
            .getSchema(MAPPER.readTree(Checkout.ROOT.resolve("docs/report.schema.json")));

    public static Json parse(String text) {
        return new Json(MAPPER.readTree(text));
    }

    public String text(String pointer) {
        return at(pointer, JsonNode::isString).stringValue();
    }

    public long whole(String pointer) {
        return at(pointer, JsonNode::isIntegralNumber).longValue();
    }

    public double number(String pointer) {
        return at(pointer, JsonNode::isNumber).doubleValue();
    }

    public boolean flag(String pointer) {
        return at(pointer, JsonNode::isBoolean).booleanValue();
    }

    public boolean isNull(String pointer) {
        return at(pointer, node -> !node.isMissingNode()).isNull();
    }

    public List<String> texts(String pointer) {
        return at(pointer, JsonNode::isArray)
                .valueStream()
                .map(JsonNode::stringValue)
                .toList();
    }

    public List<Integer> integers(String pointer) {
        return at(pointer, JsonNode::isArray)
                .valueStream()
                .map(JsonNode::intValue)
                .toList();
    }

    public void assertIsReport() {
        assertThat(REPORT_SCHEMA.validate(root))
                .as("breaches of the report's schema")
                .isEmpty();
    }

    private JsonNode at(String pointer, Predicate<JsonNode> hasRightType) {
        JsonNode node = root.at(pointer);
        if (!hasRightType.test(node)) {
            throw new AssertionError(pointer + " is " + (node.isMissingNode() ? "missing" : node));
        }
        return node;
    }
}
