CALL access.share();
