'use client';

import { useEffect } from 'react';
import * as sortroom from 'sortroom';
import { show } from '../show.mjs';

export default function Page() {
  useEffect(() => void show(sortroom), []);
  // This runs on the server too, as the page is rendered ahead of time.
  return <p>{sortroom.coalesce([])}</p>;
}
