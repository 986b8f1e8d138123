# From the top of the repository:
#   docker build -f deploy/Dockerfile -t moodwire .
#   docker build -f deploy/Dockerfile -t moodwire:cuda --build-arg DEVICE=cuda .
FROM python:3.13-slim AS build
ARG DEVICE=cpu
# For the few libraries that publish no wheel for some processors.
RUN apt-get update && apt-get install -y --no-install-recommends g++
RUN python -m venv /opt/moodwire
ENV PATH=/opt/moodwire/bin:$PATH PIP_NO_CACHE_DIR=1 PIP_CONSTRAINT=/source/constraints.txt
COPY constraints.txt /source/
# The default PyTorch brings CUDA's libraries along, so the host needs only the driver.
RUN case "$DEVICE" in \
      cpu) pip install --no-deps --index-url https://download.pytorch.org/whl/cpu torch ;; \
      cuda) pip install torch ;; \
      *) echo "DEVICE must be cpu or cuda" && exit 1 ;; \
    esac
COPY . /source
RUN pip install /source

FROM python:3.13-slim
COPY --from=build /opt/moodwire /opt/moodwire
RUN useradd --create-home --uid 10001 moodwire
USER 10001
WORKDIR /home/moodwire
# Numba would keep compiled code beside the sources, where this user cannot write.
ENV PATH=/opt/moodwire/bin:$PATH NUMBA_CACHE_DIR=/home/moodwire/.cache/numba
ENTRYPOINT ["moodwire"]
CMD ["--help"]
