FROM scratch
COPY web /web
USER 1000
ENTRYPOINT ["/web"]
