FROM python:3.14-slim

ENV NUMBA_CACHE_DIR=/var/cache/partita PARTITA_DATA_DIR=/data PYTHONUNBUFFERED=1
RUN useradd --system --uid 10001 partita \
    && install -d -o partita /data /blobs /var/cache/partita

COPY pyproject.toml constraints.txt README.md /source/
COPY engine /source/engine
COPY workers /source/workers
COPY service /source/service
RUN pip install --no-cache-dir --constraint /source/constraints.txt "/source[postgres]"

USER partita
WORKDIR /data
RUN partita compile

EXPOSE 8000
CMD ["partita", "serve", "--host", "0.0.0.0"]
