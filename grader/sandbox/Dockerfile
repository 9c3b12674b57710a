# Python and the packages only. The guest program arrives on stdin each time a container starts.
ARG BASE
FROM ${BASE}
USER root
COPY . /context
# Slim images ship the standard library without bytecode, and a read-only root cannot cache any.
RUN python3 -m pip install --no-cache-dir --disable-pip-version-check \
        --target /opt/qgrade --requirement /context/requirements.txt \
    && rm -r /context \
    && python3 -c "import compileall, os; compileall.compile_dir(os.path.dirname(os.__file__), quiet=2)"
USER 65534:65534
