FROM python:3.11-slim

ENV PYTHONUNBUFFERED=1 NUMBA_CACHE_DIR=/var/cache/tangency MPLCONFIGDIR=/tmp/matplotlib
RUN useradd --uid 10001 tangency

COPY . /source
RUN pip install --no-cache-dir -c /source/constraints.txt /source

# Compile the kernels now, so that a container starts in seconds on the same kind of processor.
# Any user may read them, and none needs to write there.
RUN python -c "from service.launcher.roles import load_kernels; load_kernels()" && chmod -R a+rX "$NUMBA_CACHE_DIR"

USER 10001

EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=120s \
    CMD ["python", "-c", "from urllib.request import urlopen; urlopen('http://127.0.0.1:8000/healthz')"]
CMD ["tangency", "api", "--host", "0.0.0.0"]
