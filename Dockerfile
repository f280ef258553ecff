FROM python:3.13-slim AS build

# Empty for a smaller image, which then needs LLM_BASE_URL and LLM_MODEL.
ARG EXTRAS=local,matrix,mcp,postgres,semantic,telegram,whatsapp
COPY . /source
RUN python -m venv /opt/kith \
    && /opt/kith/bin/pip install --no-cache-dir --constraint /source/constraints.txt "/source${EXTRAS:+[$EXTRAS]}"


FROM python:3.13-slim

# The local model's wheel links to OpenMP, and WhatsApp's linked device needs libmagic. The slim image lacks both.
RUN apt-get update && apt-get install --yes --no-install-recommends libgomp1 libmagic1 && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --home-dir /data --no-create-home --shell /usr/sbin/nologin kith \
    && install --directory --owner kith --group kith --mode 700 /data
COPY --from=build /opt/kith /opt/kith

ENV PATH=/opt/kith/bin:$PATH DATA_DIR=/data HF_HOME=/data/models
USER 10001
WORKDIR /data
VOLUME /data

ENTRYPOINT ["kith"]
CMD ["run"]
