FROM python:3.12-slim

# GDAL's wheel needs expat, and XGBoost needs OpenMP.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libexpat1 libgomp1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home --home-dir /data yieldops

COPY . /source
RUN pip install --no-cache-dir --constraint /source/constraints.txt /source && rm -rf /source

USER 10001:10001
ENV YIELDOPS_HOME=/data/yieldops
WORKDIR /data
CMD ["yieldops", "serve"]
