package org.jobfence.tests.harness;

import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.extension.Extension;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;
import org.junit.jupiter.api.extension.TestTemplateInvocationContext;
import org.junit.jupiter.api.extension.TestTemplateInvocationContextProvider;

/** Turns {@link On} into one test for each selected machine. */
final class OncePerMachine implements TestTemplateInvocationContextProvider {
    @Override
    public boolean supportsTestTemplate(ExtensionContext context) {
        return true;
    }

    @Override
    public boolean mayReturnZeroTestTemplateInvocationContexts(ExtensionContext context) {
        return true;
    }

    @Override
    public Stream<TestTemplateInvocationContext> provideTestTemplateInvocationContexts(ExtensionContext context) {
        On on = context.getRequiredTestMethod().getAnnotation(On.class);
        Stream<Machine> also = Machine.RUNS_ALL ? Arrays.stream(on.also()) : Stream.empty();
        return Stream.concat(Arrays.stream(on.value()), also)
                .filter(Machine::isSelected)
                .map(Invocation::new);
    }

    private record Invocation(Machine machine) implements TestTemplateInvocationContext, ParameterResolver {
        @Override
        public String getDisplayName(int index) {
            return machine.toString();
        }

        @Override
        public List<Extension> getAdditionalExtensions() {
            return List.of(this);
        }

        @Override
        public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
            return parameter.getParameter().getType() == Machine.class;
        }

        @Override
        public Machine resolveParameter(ParameterContext parameter, ExtensionContext context) {
            return machine;
        }
    }
}
